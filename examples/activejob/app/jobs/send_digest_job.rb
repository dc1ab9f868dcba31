# frozen_string_literal: true

class SendDigestJob < ActiveJob::Base
  queue_as :mail

  def perform(reader, edition: :daily)
    Sidekiq.redis { |redis| redis.hset("digests", reader, edition.to_s) }
  end
end
