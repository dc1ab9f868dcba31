require "logger"
require "active_job"

ActiveJob::Base.logger = Logger.new(nil)

class Tidy < ActiveJob::Base
  before_enqueue { |job| throw :abort if job.arguments.first == "abort" }
  after_enqueue { note "enqueued" }
  before_perform { |job| note "performing in", job.queue_name }
  retry_on IOError

  def perform(what, limit: 0)
    note what.inspect, limit
    raise Object.const_get(what) if what.is_a?(String) && what.end_with?("Error")
  end
end

class Alarm < ActiveJob::Base
  def perform(dead) = note(dead.dig("args", 0, "aj_globalid"))
end
