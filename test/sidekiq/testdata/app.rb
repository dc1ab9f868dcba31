# Jobs and hooks that record what happens to them. Each job's events are in the list "trace:JID".
require "sidekiq"

def trace(jid, *event)
  Sidekiq.redis { |redis| redis.rpush("trace:#{jid}", event.join(" ")) }
end

def failure_fields(job) = job.values_at("retry_count", "error_class", "error_message", "queue").inspect

def push(job_class, jid, *args, **options)
  Sidekiq::Client.push({"class" => job_class, "jid" => jid, "args" => args}.merge(options.transform_keys(&:to_s)))
end

class Around
  def initialize(name) = @name = name

  def call(instance, job, queue)
    trace job["jid"], "enter", @name, instance.class, queue, job["retry_count"].inspect
    job["changed_by_middleware"] = true
    yield unless job["halt"]
  rescue Exception => e
    trace job["jid"], @name, "saw", e.class
    raise
  ensure
    trace job["jid"], "leave", @name
  end
end

class Inner < Around; end

class OnPush
  def call(_class, job, *)
    job["pushed_by"] = Sidekiq.server? ? "server" : "client"
    yield
  end
end

Sidekiq.configure_client { |config| config.client_middleware { |chain| chain.add OnPush } }

Sidekiq.configure_server do |config|
  options = config.respond_to?(:[]) ? config : config.options
  config.logger.level = Logger::FATAL
  config.client_middleware { |chain| chain.add OnPush }
  config.server_middleware do |chain|
    chain.add Around, "outer"
    chain.add Inner, "inner"
  end
  %i[startup quiet shutdown].product(%w[first second]) { |event, name| config.on(event) { trace "process", event, name } }
  config.on(:heartbeat) { trace "heartbeat", "beat" }
  config.error_handlers << proc { |error, context| trace context.dig(:job, "jid"), "error handler", error.class, context[:context] }
  config.death_handlers << proc { |job, error| trace job["jid"], "death handler", error.class, (failure_fields(job) if job["retry"]) }

  # Keeps stock Sidekiq from promoting retries behind the test's back.
  options[:poll_interval_average] = 1_000_000
  options[:max_retries] = 2
  options[:tag] = "" # Only newer versions would make one up.
  options[:reloader] = proc do |&work|
    trace Sidekiq::Context.current[:jid], "enter reloader"
    work.call
  ensure
    trace Sidekiq::Context.current[:jid], "leave reloader"
  end
  options[:job_logger] = Class.new(Sidekiq::JobLogger) do
    def call(job, queue)
      super
    ensure
      trace job["jid"], "logged"
      trace "attempts", job["jid"]
    end
  end
end

class Base
  include Sidekiq::Job
  sidekiq_retries_exhausted { |job, error| trace job["jid"], "exhausted", error.class, failure_fields(job) }
end

class Succeeds < Base
  def perform(*args) = trace(jid, "perform", args.inspect)
end

class Enqueues < Base
  def perform = push(Fails, "child")
end

class Waits < Base
  def perform(key)
    trace jid, "waiting"
    sleep 0.01 until Sidekiq.redis { |redis| redis.get(key) }
  end
end

class Fails < Base
  def perform(*) = raise(ArgumentError, "no <b>good</b> é")
end

class FailsOnce < Base
  def perform
    raise "first time" if Sidekiq.redis { |redis| redis.incr("runs:#{jid}") } == 1
  end
end

class Exits < Base
  def perform = exit
end

class Crashes < Base
  def perform = Process.kill("KILL", Process.pid)
end

class Counts < Base
  def perform = Sidekiq.redis { |redis| redis.hincrby("counted", jid, 1) }
end

class CrashesOnce < Counts
  def perform
    Process.kill("KILL", Process.pid) if Sidekiq.redis { |redis| redis.incr("runs:#{jid}") } == 1
    super
  end
end

class NeverRetried < Fails
  sidekiq_options retry: false
end

class Patient < Fails
  sidekiq_retry_in do |count, error|
    trace Sidekiq::Context.current[:jid], "retry_in", count, error.class
    1000 * (count + 1)
  end
end

class Killed < Fails
  sidekiq_retry_in { :kill }
end

class Discarded < Fails
  sidekiq_retry_in { :discard }
end

class DiscardedWhenExhausted < Fails
  sidekiq_retries_exhausted { :discard }
end

class BrokenHook < Fails
  sidekiq_retries_exhausted { raise IOError }
end

if defined?(Sidekiq::IterableJob) || $LOAD_PATH.resolve_feature_path("sidekiq/iterable_job")
  require "sidekiq/iterable_job"

  class Iterates
    include Sidekiq::IterableJob

    def build_enumerator(cursor:) = array_enumerator([1, 2, 3], cursor: cursor)

    def each_iteration(item)
      trace "items", item
      sleep 0.01 until item != 2 || interrupted? || Sidekiq.redis { |redis| redis.get("resume") }
    end
  end
end
