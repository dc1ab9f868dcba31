# The benchmark's Ruby jobs, the same under stock Sidekiq and under Drover.
# The last of JOBS jobs prints "done".
require "sidekiq"

$stdout.sync = true
# With redis-rb 4.8, Sidekiq 6.4 would print a warning at every fetch, and be the slower for it.
Redis.silence_deprecations = true if defined?(Redis) && Redis.respond_to?(:silence_deprecations=)

Sidekiq.configure_server do |config|
  config.logger.level = Logger::ERROR
  # Stock Sidekiq otherwise waits seconds between polls, which is not what is measured.
  (config.respond_to?(:[]=) ? config : config.options)[:poll_interval_average] = 0.1 if ENV["POLL"]
end

module Tally
  TOTAL = Integer(ENV.fetch("JOBS", 0))
  @count = 0

  def self.add
    puts "done" if (@count += 1) == TOTAL
  end
end

class Empty
  include Sidekiq::Job

  def perform(*) = Tally.add
end

Typed = Class.new(Empty)

class Computes < Empty
  def perform(*) = 200_000.times.sum { |n| n * n % 7 }
end

class FailOnce < Empty
  sidekiq_retry_in { 3600 }
  FAILED = {}

  def perform(*)
    return super if FAILED.delete(jid)
    FAILED[jid] = true
    raise "the first attempt fails"
  end
end

if ENV["ACTIVE_JOB"]
  require "active_job"
  ActiveJob::Base.logger = Logger.new($stdout, level: :error)
  ActiveJob::Base.queue_adapter = :sidekiq

  class Active < ActiveJob::Base
    def perform(*) = Tally.add
  end

  # Prints the seconds that ActiveJob itself takes, with no queue.
  def execute_loop(jobs)
    data = Active.new(1).serialize
    start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    jobs.times { ActiveJob::Base.execute(data) }
    puts Process.clock_gettime(Process::CLOCK_MONOTONIC) - start
  end
end

# Prints the seconds that push_bulk takes, in the batches that Sidekiq advises.
def push_bulk(jobs)
  batches = Array.new(jobs) { |n| [n] }.each_slice(1000).to_a
  start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  batches.each { |args| Sidekiq::Client.push_bulk("class" => Empty, "args" => args) }
  puts Process.clock_gettime(Process::CLOCK_MONOTONIC) - start
end
