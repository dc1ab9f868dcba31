require "resque"

def note(*words) = Resque.redis.rpush("notes", words.join(" "))

class Pager < Resque::Failure::Base
  def save = note("paged", exception.class, queue, payload["class"])
end

Resque::Failure.backend = Pager
Resque.before_first_fork { note "before_first_fork" }
Resque.worker_exit { note "worker_exit" }

class Archive
  def self.before_perform(how) = note("before", how)

  def self.after_perform(how) = note("after", how)

  def self.on_failure(error, how) = note("on_failure", error.class, how)

  def self.perform(how)
    case how
    when "raise" then raise IOError, "disk full"
    when "crash" then exit!(1)
    when "hang" then sleep
    end
  end
end
