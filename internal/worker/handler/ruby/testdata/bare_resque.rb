require_relative "resque_app"
require_relative "bare_jobs"

ActiveJob::Base.queue_adapter = :resque

class Guarded
  def self.before_enqueue_check(what) = what != "veto"

  def self.after_enqueue(what) = note("enqueued", what)

  def self.before_perform(*) = nil

  def self.after_perform(*) = nil

  def self.perform(what) = note("ran", what)
end
