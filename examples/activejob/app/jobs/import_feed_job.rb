# frozen_string_literal: true

class ImportFeedJob < ActiveJob::Base
  queue_as :default

  def perform(feed)
    raise IOError, "#{feed} did not answer"
  end
end
