require_relative "app"
require "sidekiq-cron"

Sidekiq.configure_server do |config|
  options = config.respond_to?(:[]) ? config : config.options
  options[:cron_poll_interval] = 1
  Sidekiq::Cron.configuration.cron_poll_interval = 1 if Sidekiq::Cron.respond_to?(:configuration)
  config.on(:startup) { Sidekiq::Cron::Job.create(name: "tick", cron: "* * * * * *", class: "Succeeds") }
end

# The first poll otherwise comes up to five seconds after the start.
Sidekiq::Cron::Poller.prepend(Module.new { def initial_wait = nil })
