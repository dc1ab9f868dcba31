require_relative "bare_resque"

# The calls of resque-scheduler and resque-retry.
module Resque
  def self.delayed_push(_time, item) = redis.rpush("queue:later", JSON.generate(item))

  def self.enqueue_at_with_queue(queue, time, job_class, *args) = delayed_push(time, {class: job_class.name, args: args, queue: queue})
end

class Repeats
  def self.before_perform(*) = nil

  def self.after_perform(how, *) = (how == "recur after") && Resque.enqueue_to("default", self, how)

  def self.on_failure(_error, how, *) = (how == "hook") ? Resque.enqueue_to("default", self, how) : try_again(how)

  def self.try_again(how) = Resque.enqueue_at_with_queue("default", Time.now, self, how, "changed")

  def self.perform(how, *)
    raise IOError if %w[hook retry].include?(how)

    Resque.enqueue_to("default", self, how) if how == "itself"
  end
end
