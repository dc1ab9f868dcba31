require "bundler/setup"
require "rails"
require "active_job/railtie"
require "active_record/railtie"

Bundler.require(*Rails.groups)

module Shop
  class Application < Rails::Application
    config.load_defaults 7.2
    config.eager_load = true
    config.enable_reloading = false
    config.secret_key_base = "unused"
    config.logger = Logger.new(nil)
    config.active_job.queue_adapter = :sidekiq
  end
end
