require_relative "bare_sidekiq"

# Does what gems that limit or repeat jobs do.
class Reschedules
  def call(instance, job, _queue)
    case job["args"].first
    when "push" then Sidekiq::Client.push(job.merge("at" => Time.now.to_f + 60))
    when "reschedule" then instance.class.perform_in(60, *job["args"])
    when "audit" then Sidekiq::Client.push(job.merge("class" => "Empty")) && yield
    when "recur after" then yield.then { instance.class.perform_in(60, *job["args"]) }
    when "recur before" then instance.class.perform_in(60, *job["args"]) && yield
    when "see bid" then note job["bid"].inspect
    else yield
    end
  rescue RangeError
    instance.class.perform_in(60, *job["args"])
  end
end

Sidekiq.configure_server { |config| config.server_middleware { |chain| chain.add Reschedules } }

# As Sidekiq Pro and sidekiq-batch do.
Sidekiq::Batch = Class.new

class Repeats < Base
  def perform(how, *)
    case how
    when "itself" then Repeats.perform_async(how)
    when "limited" then raise RangeError
    when "iterate" then reenqueue_iteration_job
    end
  end

  def reenqueue_iteration_job = Repeats.perform_async("iterate", "cursor" => 1)
end

class Parents < ActiveJob::Base
  def perform(how) = (how == "retry") ? retry_job : Parents.perform_later(how)
end
