require "rails"
require "active_job/railtie"

class Shop < Rails::Application
  config.root = File.expand_path("..", __dir__)
  config.eager_load = false
  config.secret_key_base = "unused"
  config.logger = Logger.new(nil)
end
