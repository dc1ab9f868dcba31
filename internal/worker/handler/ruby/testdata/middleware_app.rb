require_relative "app"

class Vanishes < Base
  def perform = Thread.exit
end

# Like sidekiq-status and sidekiq-batch, it learns of a failure in no other way.
class Status
  def call(instance, job, _queue)
    yield
  rescue => e
    raise IOError if job["args"] == ["raise"]

    note instance.class, instance.jid, (job["retry"] == 0) ? "failed" : "retrying", e.class
    raise unless job["args"] == ["swallow"]
  end
end

Sidekiq.configure_server { |config| config.server_middleware { |chain| chain.add Status } }
