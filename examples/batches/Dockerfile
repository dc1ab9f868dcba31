ARG RUBY_IMAGE=ruby:3.1
FROM $RUBY_IMAGE
WORKDIR /app
COPY Gemfile ./
RUN bundle install --local || bundle install
COPY app.rb ./
USER 1000:1000
