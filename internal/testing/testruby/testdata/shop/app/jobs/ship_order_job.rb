class ShipOrderJob < ActiveJob::Base
  def perform(order)
    order.update!(state: "shipped")
    SendReceipt.perform_async(order.id)
  end
end
