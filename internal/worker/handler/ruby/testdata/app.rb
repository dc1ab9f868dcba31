require "sidekiq"
require_relative "endings"

def note(*words)
  Sidekiq.redis { |redis| redis.rpush("notes", words.join(" ")) }
end

def wait_for(key)
  sleep 0.01 until Sidekiq.redis { |redis| redis.get(key) }
end

Sidekiq.configure_server do |config|
  config.logger.level = Logger::FATAL
  config.redis = {url: "redis://127.0.0.1:1/9"}
  config.death_handlers << ->(job, error) { note "death", job["class"], error.class }
  %i[startup quiet shutdown].each { |event| config.on(event) { note event } }
end

class Base
  include Sidekiq::Job
end

class Empty < Base
  def perform(*)
  end
end

class Ends < Base
  def perform(*how) = end_by(*how)
end

class SlowToDie < Base
  sidekiq_retries_exhausted { |job, _| wait_for job["args"].first }
end

# As a gem might wrap the processor.
Sidekiq::Processor.prepend(Module.new { private def process(job) = catch(:outside) { super } })

class Echo < Base
  def perform(text) = note(text)
end

class Waits < Base
  def perform(key)
    note "waiting", key
    wait_for key
  ensure
    note "left", key
  end
end

class Crashes < Base
  def perform(key)
    wait_for key
    exit!(7)
  end
end

class Stubborn < Base
  def perform
    sleep
  rescue Exception
    retry
  end
end

class Freezes < Base
  def perform = Process.kill("STOP", Process.pid) && sleep
end

class Disguises < Base
  def perform
    note "waiting"
    sleep
  rescue Exception
    raise IOError, "closed stream"
  end
end

class Fails < Base
  def perform(message = "no") = raise(KeyError, message)
end

class FailsBadly < Base
  def perform = raise("caf\xE9 \0\n".b * 5000)
end

class Leaks < Base
  def perform
    note "found #{Thread.current[:tenant].inspect}"
    Thread.current[:tenant] = "left behind"
    raise "no"
  end
end

class Environment < Base
  def perform = note(*ENV.values_at("RAILS_MAX_THREADS", "SIDEKIQ_CONCURRENCY"))
end

class Quits < Base
  def perform = Process.kill("TSTP", Process.pid)
end

# The parts of sidekiq-worker-killer that matter.
class Sidekiq::WorkerKiller
  def initialize(grace_time, shutdown_wait) = (@grace_time, @shutdown_wait = grace_time, shutdown_wait)

  def request_shutdown = Thread.new { shutdown }

  private def shutdown = raise("No sidekiq worker with that identity")
end

class Bloats < Base
  def perform(grace_time = 900, shutdown_wait = 30) = Sidekiq::WorkerKiller.new(grace_time, shutdown_wait).request_shutdown
end
