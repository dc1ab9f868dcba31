# frozen_string_literal: true

require "set"

module Drover
  # BatchSet has the Status of each unfinished batch that has no parent, in no order.
  class BatchSet
    include Enumerable

    Store = Batch.const_get(:Store)
    private_constant :Store

    def size
      Store.call("ZCARD", "#{Store.home}batches:unfinished")
    end

    def each(&block)
      block ? each_in(%w[unfinished], &block) : enum_for(:each)
    end

    private

    def each_in(listings)
      home = Store.home
      seen = Set.new
      listings.each do |listing|
        Store.scan("ZSCAN", "#{home}batches:#{listing}") do |found|
          keys = found.each_slice(2).filter_map { |bid, _score| "#{home}batch:#{bid}" if seen.add?(bid) }
          Store.statuses(keys).each { |fields| yield Batch::Status.new(fields) }
        end
      end
    end
  end

  # DeadSet has those, finished or not, that a death has kept from succeeding.
  class Batch::DeadSet < BatchSet
    def size = count

    def each
      return enum_for(:each) unless block_given?

      each_in(%w[unfinished finished]) { |status| yield status if status.dead? }
    end
  end
end
