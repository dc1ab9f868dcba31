class ChargeCardJob < ActiveJob::Base
  sidekiq_options retry: 0

  def perform(order)
    Order.transaction do
      order.update!(state: "paid")
      raise IOError, "the bank did not answer"
    end
  end
end
