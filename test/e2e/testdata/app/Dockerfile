FROM docker.io/library/ruby:3.1
RUN ruby -e 'gem "sidekiq"; gem "webrick"' || gem install --no-document redis:4.8.1 connection_pool:2.5.3 sidekiq:6.5.12 webrick
WORKDIR /app
COPY . .
USER 1000:1000
ENTRYPOINT ["/app/entrypoint.sh"]
