# frozen_string_literal: true

require "sidekiq"

class SendReceipt
  include Sidekiq::Job

  def perform(order)
    Sidekiq.redis { |redis| redis.hset("receipts", order, "sent") }
  end
end

class PlaceOrder
  include Sidekiq::Job

  def perform(order)
    SendReceipt.perform_async(order)
  end
end

class ChargeCard
  include Sidekiq::Job

  sidekiq_options retry: 2
  sidekiq_retries_exhausted do |job, _error|
    Sidekiq.redis { |redis| redis.hset("cancelled", job["args"].first, job["error_message"]) }
  end

  def perform(_order)
    raise "the card was declined"
  end
end
