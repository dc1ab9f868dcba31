require_relative "app"
require_relative "bare_jobs"

ActiveJob::Base.queue_adapter = :sidekiq
Tidy.include(Sidekiq::Worker::Options).sidekiq_options(retry: 3)

class Stamps
  def call(_class, job, *)
    job["stamps"] = job["stamps"].to_i + 1
    job["queue"] = "other" if job["args"] == ["reroute"]
    yield unless job["args"] == ["veto"]
  end
end

class ReadsOptions
  def call(_instance, job, _queue)
    note job.values_at("lock", "tags", "log_level", "stamps") if job["lock"]
    yield
  end
end

Sidekiq.configure_server do |config|
  config.client_middleware { |chain| chain.add Stamps }
  config.server_middleware { |chain| chain.add ReadsOptions }
end

class Charge < Base
  sidekiq_options retry: false

  def perform(*) = raise("declined")
end

class Optioned < Base
  sidekiq_options retry: 1, retry_queue: "low", dead: false, backtrace: 2, tags: ["t"], log_level: "fatal", lock: "once", queue: "unused"

  def perform(*) = raise("no")
end
