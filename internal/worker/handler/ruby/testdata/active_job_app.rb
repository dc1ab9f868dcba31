require_relative "app"
require "active_job"

ActiveJob::Base.queue_adapter = :sidekiq
ActiveJob::Base.logger = Logger.new(nil)

class Calls < ActiveJob::Base
  retry_on IOError
  retry_on(ZeroDivisionError, attempts: 1) {}
  retry_on RangeError, attempts: 1
  discard_on KeyError
  rescue_from(TypeError) { retry_job }

  def perform(what)
    case what
    when "poll" then retry_job
    when "nested" then Calls.perform_now("KeyError")
    else raise Object.const_get(what), "no"
    end
  end
end
