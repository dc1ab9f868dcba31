# Empty jobs, the last of which reports the wall and CPU seconds since the first.
require "sidekiq"

Sidekiq.configure_server { |config| config.logger.level = Logger::ERROR }

module Stopwatch
  TOTAL = Integer(ENV.fetch("JOBS"))
  @count = 0

  def self.tick
    case @count += 1
    when 1 then @start = clocks
    when TOTAL then Sidekiq.redis { |redis| redis.rpush("seconds", clocks.zip(@start).map { |now, start| now - start }) }
    end
  end

  def self.clocks = [Process::CLOCK_MONOTONIC, Process::CLOCK_PROCESS_CPUTIME_ID].map { |id| Process.clock_gettime(id) }
end

class Plain
  include Sidekiq::Job

  def perform(*) = Stopwatch.tick
end

class Failing < Plain
  def perform(*)
    super
    raise "no"
  end
end

ARGS = ["text", 42, {"key" => "value"}]

if ENV["KIND"] == "ActiveJob"
  require "active_job"
  ActiveJob::Base.logger = Logger.new($stdout, level: :error)
  ActiveJob::Base.queue_adapter = :sidekiq

  class Active < ActiveJob::Base
    def perform(*) = Stopwatch.tick
  end
end

def fill
  (ENV["KIND"] == "ActiveJob") ? Active.perform_later(*ARGS) : Object.const_get(ENV["KIND"]).perform_async(*ARGS)
  Sidekiq.redis do |redis|
    job = JSON.parse(redis.lpop("queue:default"))
    Stopwatch::TOTAL.times.each_slice(1000) do |slice|
      redis.lpush("queue:default", slice.map { JSON.generate(job.merge("jid" => SecureRandom.hex(12))) })
    end
  end
end
