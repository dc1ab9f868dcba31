FROM ruby:3.1
# A real app runs `bundle install` in place of this.
RUN gem list --installed --exact sidekiq || gem install sidekiq --version '~> 6.4'
WORKDIR /app
COPY app.rb ./
COPY config config
USER 1000:1000
