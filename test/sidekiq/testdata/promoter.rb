require_relative "app"

class Promoter < Sidekiq::Scheduled::Enq
  def enqueue_jobs(*)
    trace "promoter", "own"
    super
  end
end

Sidekiq.configure_server { |config| (config.respond_to?(:[]) ? config : config.options)[:scheduled_enq] = Promoter }
