# Debian has no Resque, so this imitates the calls that the runner makes.
# A real Resque on RUBYLIB takes its place, and passes the same tests.
require "delegate"
require "json"
require "redis"
require "redis/namespace"

module Resque
  DirtyExit = Class.new(RuntimeError)
  QuietFormatter = Class.new

  class DataStore < SimpleDelegator
    def push_to_queue(queue, payload) = rpush("queue:#{queue}", payload)

    def pop_from_queue(queue) = lpop("queue:#{queue}")

    def push_to_failed_queue(record, list = :failed) = rpush(list, record)
  end

  class << self
    attr_reader :redis
    attr_accessor :logger

    %i[before_first_fork before_fork after_fork queue_empty shutdown worker_exit].each do |name|
      hooks = []
      define_method(name) { |&hook| hook ? hooks << hook : hooks }
    end

    def redis=(given)
      @redis = DataStore.new(given.is_a?(String) ? Redis::Namespace.new(:resque, redis: Redis.new(url: given)) : given)
    end

    def decode(text) = text && JSON.parse(text)

    def push(queue, item) = redis.push_to_queue(queue, JSON.generate(item))

    def reserve(queue) = Job.reserve(queue)

    def enqueue_to(queue, job_class, *args)
      return if job_class.methods.grep(/^before_enqueue/).any? { |hook| job_class.send(hook, *args) == false }

      Job.create(queue, job_class, *args)
      job_class.methods.grep(/^after_enqueue/).each { |hook| job_class.send(hook, *args) }
      true
    end
  end

  module Failure
    Base = Struct.new(:exception, :worker, :queue, :payload)

    class Redis < Base
      def save = Resque.redis.push_to_failed_queue(exception.message)
    end

    class RedisMultiQueue < Base
      def save = Resque.redis.push_to_failed_queue(exception.message, "#{queue}_failed")
    end

    class << self
      attr_writer :backend

      def backend = @backend || Redis

      def create(facts) = backend.new(*facts.values_at(*Base.members)).save
    end
  end

  class Worker
    attr_reader :run_at_exit_hooks

    def self.all = []

    def initialize(*)
    end

    def work(*) = sleep

    def queues = []

    def startup = run_hook(:before_first_fork)

    def unregister_worker = data_store.unregister_worker(self)

    def run_hook(name, *args) = Resque.send(name).each { |hook| hook.call(*args) }

    def procline(_title) = nil

    def state_change
      run_hook(:queue_empty) if @worked
      @worked = false
    end

    def work_one_job(job)
      job.worker = self
      @worked = true
      fork_per_job? ? perform_with_fork(job) : perform(job)
    end

    def perform(job)
      if fork_per_job?
        Resque.redis.redis.close
        run_hook(:after_fork, job)
      end
      job.perform
    rescue Exception => e
      report_failed_job(job, e)
    end
  end

  Job = Struct.new(:queue, :payload, :worker) do
    def self.create(queue, job_class, *args) = Resque.push(queue, {class: job_class.name, args: args})

    def self.reserve(queue) = Resque.decode(Resque.redis.pop_from_queue(queue))&.then { |payload| new(queue, payload) }

    def args = payload["args"]

    def payload_class = Object.const_get(payload["class"])

    def has_payload_class? = Object.const_defined?(payload["class"])

    def perform
      %i[before_perform perform after_perform].each { |step| payload_class.send(step, *args) if payload_class.respond_to?(step) }
    rescue Exception => e
      run_failure_hooks(e)
      raise
    end

    def run_failure_hooks(error)
      payload_class.on_failure(error, *args) if !@failure_hooks_ran && payload_class.respond_to?(:on_failure)
    ensure
      @failure_hooks_ran = true
    end
  end
end
