# frozen_string_literal: true

require "json"

# The runner executes jobs and hooks for the worker that started it. The other
# files arrive with the settings, since the pod may have nowhere to write them.
module Drover
  SETTINGS = JSON.parse(COMMANDS.gets("\0").chop).freeze
  CONCURRENCY = SETTINGS["concurrency"]

  # What the worker raises in a job. Not a StandardError, so that a job's `rescue => e` does not swallow it.
  class Stop < Exception
    # `rescue Drover::Timeout` works in middleware too.
    def self.===(error)
      super || error.class.equal?(IN_MIDDLEWARE[self])
    end
  end

  class Timeout < Stop; end

  class Cancelled < Stop; end

  class Error < StandardError; end

  class TimedOut < Error; end

  class WasCancelled < Error; end

  # What middleware sees of each Stop, since it expects to rescue a failure.
  IN_MIDDLEWARE = {Timeout => TimedOut, Cancelled => WasCancelled}.freeze

  class Crashed < Error; end

  class Expired < Error; end

  class Abandoned < Error; end

  # A reason not to boot, which needs no backtrace.
  class Refusal < StandardError; end

  def self.import(name)
    TOPLEVEL_BINDING.eval(SETTINGS["sources"].fetch("#{name}.rb"), "drover/#{name}.rb")
  end

  def self.examine
    import("doctor")
    Doctor.run
  end

  def self.boot
    $stdout.sync = true
    %w[RAILS_MAX_THREADS SIDEKIQ_CONCURRENCY].each { |name| ENV[name] ||= CONCURRENCY.to_s }
    %w[findings app job_classes other_redis forks journal job backlog active_job bare copies runner].each { |name| import(name) }
    return examine if SETTINGS["doctor"]

    import(SETTINGS["format"].downcase)
    RUNNER.serve
  rescue Refusal => e
    abort e.message
  rescue StandardError, ScriptError => e
    # The worker quotes the end of stderr, so the cause goes last.
    abort e.full_message(highlight: false, order: :bottom)
  end
end

Drover.boot
