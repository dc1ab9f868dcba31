# Looks at the server as gems do.
require "sidekiq/api"
require_relative "app"

BALLAST = "x" * (100 << 20) if ENV["BALLAST"]

def settings = Sidekiq.respond_to?(:default_configuration) ? Sidekiq.default_configuration : Sidekiq.options

def queues = settings.respond_to?(:queues) ? settings.queues : settings[:queues]

# As sidekiq-batch and sidekiq-status do.
class Watches
  def call(_instance, job, _queue)
    trace "retry #{job["jid"]}", job["retry"]
    sleep if job["hang_in_middleware"]
    yield
  rescue => e
    trace "rescued #{job["jid"]}", e.class
    raise
  end
end

Sidekiq.configure_server do |config|
  settings[:tag] = "shop"
  settings[:labels] << "blue"
  lists = ["other", "files-#{ENV["HOSTNAME"]}"]
  settings.respond_to?(:queues=) ? settings.queues = lists : settings[:queues] = lists
  config.reap_idle_redis_connections if config.respond_to?(:reap_idle_redis_connections)
  config.logger.level = Logger::INFO if ENV["VERBOSE"]
  config.server_middleware { |chain| chain.prepend Watches }
  config.on(:startup) { trace "queues", *queues }
  config.on(:shutdown) { $shutting_down = true }

  # As Sentry's report_after_job_retries does.
  config.error_handlers << proc do |_, context|
    job = context[:job]
    limit = (job["retry"] == true) ? 25 : job["retry"]
    trace "reported", job["jid"] if job.fetch("retry_count", -1) >= limit - 1
  end

  # As sidekiq_alive does.
  config.on(:startup) do
    if config.respond_to?(:capsule)
      config.capsule("alive") { |capsule| capsule.concurrency, capsule.queues = 1, %w[alive] }
    else
      settings[:queues].unshift("alive")
    end
  end
end

class LooksItselfUp < Waits
  def perform(key)
    processor = Sidekiq::Processor
    state = (processor.const_defined?(:WORK_STATE) ? processor::WORK_STATE : processor::WORKER_STATE).dup
    tid = (Thread.current.object_id ^ Process.pid).to_s(36)
    trace "self", JSON.generate([settings[:identity], Socket.gethostname, Process.pid, tid, state.dig(tid, :queue)])
    super
  end
end

class Hangs < Base
  def perform
    sleep
  rescue => e
    trace jid, "swallowed", e.class
  end
end

class RunsUntilShutdown < Base
  def perform
    trace "looping", jid
    sleep 0.01 until $shutting_down
  end
end

class FailsWithKeyError < Base
  def perform = raise(KeyError)
end
