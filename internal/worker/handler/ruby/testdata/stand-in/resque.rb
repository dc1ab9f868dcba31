# Debian has no Resque, so this imitates the few calls that the runner makes.
# A real Resque on RUBYLIB takes its place, and passes the same tests.
require "json"
require "redis"
require "redis/namespace"

module Resque
  Hooks = Hash.new { |hooks, name| hooks[name] = [] }

  class << self
    attr_accessor :redis, :logger

    def decode(text) = JSON.parse(text)

    def before_first_fork(&hook) = Hooks[:before_first_fork] << hook

    def worker_exit(&hook) = Hooks[:worker_exit] << hook
  end

  module Failure
    class << self
      attr_accessor :backend
    end

    Base = Struct.new(:exception, :worker, :queue, :payload)
  end

  class Worker
    def initialize(*)
    end

    def run_hook(name) = Hooks[name].each(&:call)
  end

  Job = Struct.new(:queue, :payload, :worker) do
    def perform
      job_class.before_perform(*payload["args"])
      job_class.perform(*payload["args"])
      job_class.after_perform(*payload["args"])
    rescue Exception => e
      run_failure_hooks(e)
      raise
    end

    def run_failure_hooks(error)
      job_class.on_failure(error, *payload["args"]) unless @failure_hooks_ran
    ensure
      @failure_hooks_ran = true
    end

    def job_class = Object.const_get(payload["class"])
  end
end
