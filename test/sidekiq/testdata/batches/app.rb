# Jobs and callbacks for the gem's tests. They write what they see to the list "notes".
$LOAD_PATH.unshift File.expand_path("../../../../ruby/lib", __dir__)
require "active_job"
require "drover/sidekiq_batch"

ActiveJob::Base.queue_adapter = :sidekiq
ActiveJob::Base.logger = Logger.new(nil)
Sidekiq.logger.level = Logger::ERROR
Redis.silence_deprecations = true if defined?(Redis)
Sidekiq.redis = {namespace: ENV["NAMESPACE"]} if ENV["NAMESPACE"]

def note(*words) = Sidekiq.redis { |redis| redis.rpush("notes", words.join(" ")) }

def notes = Sidekiq.redis { |redis| redis.lrange("notes", 0, -1) }

def runs(name) = Sidekiq.redis { |redis| redis.hincrby("runs", name, 1) }

def opened?(gate) = Sidekiq.redis { |redis| redis.hget("gates", gate) }

class Base
  include Sidekiq::Job
end

class Note < Base
  def perform(text) = note(text, *("in #{batch.description}" if bid))
end

class Nothing < Base
  def perform(*) = nil
end

class FailsUntil < Base
  sidekiq_retry_in { 3600 }

  def perform(gate) = opened?(gate) || raise("shut")
end

class KillsItsProcess < Base
  def perform = (runs("kill") == 1) && Process.kill("KILL", Process.pid)
end

class Spawns < Base
  def perform
    Note.perform_async("outside")
    Thread.new { batch.jobs { Note.perform_async("inside") } }.join
  end
end

class ChecksValidity < Base
  def perform(name) = note(name, valid_within_batch?)
end

# The first run is killed with a child half filled.
class FillsAChild < Base
  def perform
    batch.jobs do
      child = Sidekiq::Batch.new
      child.autoflush = 2
      child.on(:success, Report, "name" => "child")
      child.jobs do
        3.times { Nothing.perform_async }
        Process.kill("KILL", Process.pid) if runs("fill") == 1
      end
    end
  end
end

class Report
  %w[success death complete settled].each do |event|
    define_method("on_#{event}") { |status, options| note(*options["name"], event, status.total, status.pending, status.failures) }
  end

  def self.by_class(status, _options) = note("class", status.description, status.invalidated?)

  def step(status, options)
    note "step", options["n"]
    Steps.add(Sidekiq::Batch.new(status.parent_bid), options["n"] + 1) if options["n"] < 3
  end
end

module Steps
  def self.add(workflow, number)
    workflow.jobs do
      step = Sidekiq::Batch.new
      step.on(:success, "Report#step", "n" => number)
      step.jobs { Nothing.perform_bulk([[]] * 3) }
    end
  end
end

# A callback as Go and the CLI make them.
class PlainCallback < Base
  def perform(fields) = note("plain", Sidekiq::Batch::Status.new(fields).total)
end

class Retries < ActiveJob::Base
  retry_on IOError, wait: 0, attempts: 3
  discard_on KeyError

  def perform(error, failures)
    raise Object.const_get(error) if runs(job_id) <= failures

    note "active in", Drover::Batch.current.description
  end
end

class Veto
  def call(_class, job, *)
    yield unless job["args"] == ["veto"]
  end
end

%i[configure_client configure_server].each do |side|
  Sidekiq.public_send(side) { |config| config.client_middleware { |chain| chain.add Veto } }
end
