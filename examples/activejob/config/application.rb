# frozen_string_literal: true

require "rails"
require "active_job/railtie"
require "sidekiq"

module Newsletter
  class Application < Rails::Application
    config.load_defaults 6.1
    config.root = File.expand_path("..", __dir__)
    config.eager_load = true
    config.cache_classes = true
    config.secret_key_base = SecureRandom.hex # Nothing here is signed.
    config.logger = ActiveSupport::Logger.new($stdout)
    config.log_level = :info
    config.active_job.queue_adapter = :sidekiq
  end
end
