FROM ruby:3.1
# A real app runs `bundle install` in place of this. Rails 6.1 does not load with a later concurrent-ruby.
RUN gem list --installed --exact railties || \
    gem install 'concurrent-ruby:1.3.4' 'railties:~> 6.1.7' 'activejob:~> 6.1.7' 'sidekiq:~> 6.4'
WORKDIR /app
COPY app app
COPY config config
ENV RAILS_ENV=production
USER 1000:1000
