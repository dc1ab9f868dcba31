class SendReceipt
  include Sidekiq::Job
  sidekiq_options queue: "mail"

  def perform(id)
    state = Order.find(id).state
    Sidekiq.redis { |redis| redis.hset("receipts", id, state) }
  end
end
