# frozen_string_literal: true

require "sidekiq"

sleep ENV.fetch("BOOT_SECONDS", 0).to_i

# Keeps a ledger in Redis: how often each job started and ended, and when it first started.
module Ledger
  def self.record(id)
    Sidekiq.redis do |redis|
      redis.hsetnx("started_at", id, Time.now.to_f)
      redis.hincrby("started", id, 1)
    end
    if ENV["RELEASE"] == "bad"
      Sidekiq.redis { |redis| redis.incr("failed_runs") }
      nil.charge
    end
    yield
    Sidekiq.redis { |redis| redis.hincrby("done", id, 1) }
  end

  def self.released? = Sidekiq.redis { |redis| redis.get("released") }
end

class Nap
  include Sidekiq::Worker

  def perform(id, seconds) = Ledger.record(id) { sleep seconds }
end

# Keeps 5 MB for ever.
class Leak
  include Sidekiq::Worker

  KEPT = []

  def perform(id) = Ledger.record(id) { KEPT << "x" * 5_000_000 }
end

# Runs until the test releases it.
class Hold
  include Sidekiq::Worker

  def perform(id) = Ledger.record(id) { sleep 0.1 until Ledger.released? }
end

# Runs until the test releases it, and then needs the proxy in its pod.
class Query
  include Sidekiq::Worker

  def perform(id)
    Ledger.record(id) do
      sleep 0.1 until Ledger.released?
      TCPSocket.new("localhost", 5432).close
    end
  end
end

# Fails until the test releases it.
class Charge
  include Sidekiq::Worker

  def perform(id) = Ledger.record(id) { raise "card declined" unless Ledger.released? }
end

# Needs a variable that only the image's entrypoint sets.
class Greet
  include Sidekiq::Worker

  def perform(name) = Sidekiq.redis { |redis| redis.set("greeting", "#{ENV.fetch("GREETING")}, #{name}") }
end
