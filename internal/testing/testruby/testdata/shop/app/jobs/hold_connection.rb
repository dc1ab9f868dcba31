# Keeps a database connection until that many jobs have one.
class HoldConnection
  include Sidekiq::Job

  def perform(jobs)
    Order.lease_connection.execute("SELECT 1")
    Sidekiq.redis { |redis| redis.incr("holding") }
    sleep 0.01 until Sidekiq.redis { |redis| redis.get("holding") }.to_i >= jobs
    Sidekiq.redis { |redis| redis.incr("held") }
  end
end
