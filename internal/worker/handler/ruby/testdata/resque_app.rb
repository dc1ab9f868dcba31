require "resque"
%w[redis redis_multi_queue].each { |name| require "resque/failure/#{name}" } if defined?(Resque::VERSION)
require_relative "endings"

def note(*words) = Resque.redis.rpush("notes", words.join(" "))

def wait_for(key)
  sleep 0.01 until Resque.redis.get(key)
end

class Ends
  def self.perform(*how) = end_by(*how)

  def self.before_perform(*) = nil

  def self.after_perform(*) = nil

  def self.on_failure(error, *) = note("death Ends", error.class)
end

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
    when "hang" then sleep
    end
  end
end
