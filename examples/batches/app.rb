# frozen_string_literal: true

require "bundler/setup"
require "drover"

# Publishes a book in three steps. Each is a child of one batch, and its callback adds the next.
class Publication
  def self.start(book, pages:, embargo:)
    options = {"book" => book, "pages" => pages, "release_at" => Time.now.to_f + embargo}
    workflow = Drover::Batch.new
    workflow.description = "Publish #{book}"
    workflow.on(:success, self, options)
    workflow.on(:death, self, options)
    workflow.jobs { new.step("scanned", options) { pages.times { |page| ScanPage.perform_async(book, page) } } }
    workflow.bid
  end

  def scanned(status, options)
    Drover::Batch.new(status.parent_bid).jobs do
      step("indexed", options) { options["pages"].times { |page| IndexPage.perform_async(options["book"], page) } }
    end
  end

  def indexed(status, options)
    Drover::Batch.new(status.parent_bid).jobs do
      step(nil, options) { ReleaseBook.perform_at(options["release_at"], options["book"]) }
    end
  end

  def on_success(status, options)
    Sidekiq.redis { |redis| redis.rpush("announcements", "#{options["book"]} is out, after #{status.child_count} steps") }
  end

  def on_death(_status, options)
    Sidekiq.redis { |redis| redis.rpush("announcements", "#{options["book"]} needs attention") }
  end

  def step(callback, options, &jobs)
    batch = Drover::Batch.new
    batch.on(:success, "Publication##{callback}", options) if callback
    batch.jobs(&jobs)
  end
end

class ScanPage
  include Sidekiq::Job

  def perform(book, page)
    sleep 3
    Sidekiq.redis { |redis| redis.hset("scans:#{book}", page, "the text of page #{page}") }
  end
end

class IndexPage
  include Sidekiq::Job

  def perform(book, page)
    text = Sidekiq.redis { |redis| redis.hget("scans:#{book}", page) }
    sleep 3
    Sidekiq.redis { |redis| redis.hset("index:#{book}", page, text.split.size) }
  end
end

class ReleaseBook
  include Sidekiq::Job

  def perform(book)
    Sidekiq.redis { |redis| redis.hset("released", book, redis.hlen("index:#{book}")) }
  end
end
