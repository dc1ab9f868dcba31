production:
  adapter: sqlite3
  database: db/shop.sqlite3
  pool: <%= ENV.fetch("RAILS_MAX_THREADS", 1) %>
  timeout: 60000
  checkout_timeout: 30
