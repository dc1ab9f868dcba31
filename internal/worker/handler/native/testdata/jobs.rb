# frozen_string_literal: true

require "sidekiq"

# Runs until the file at the given path exists, and then removes it.
class Wait
  include Sidekiq::Worker

  def perform(path)
    sleep 0.02 until File.exist?(path)
    File.delete(path)
  end
end
