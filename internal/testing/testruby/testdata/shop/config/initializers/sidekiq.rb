Sidekiq.configure_server { |config| config.logger.level = :warn }
