# What becomes of the gem's batches under Drover's worker.
require_relative "helper"

class WorkerTest < BatchTest
  def setup = Sidekiq.redis { |redis| %w[notes runs gates retry dead].each { |key| redis.del(key) } }

  def test_each_event_comes_at_its_time
    batch = reporting(:complete, :death, :settled, :success)
    failing, _ = batch.jobs do
      FailsUntil.set(retry: 1).perform_async("fixed")
      Nothing.perform_async
    end
    await_notes "complete 2 1 1"
    assert_equal [[failing], []], [batch.status.failed_jids, batch.status.dead_jids]

    run_now Sidekiq::RetrySet.new
    await_notes "complete 2 1 1", "death 2 1 1", "settled 2 1 1"
    assert_equal [failing], Batch::DeadSet.new.find { |status| status.bid == batch.bid }.dead_jids

    Sidekiq.redis { |redis| redis.hset("gates", "fixed", 1) }
    Sidekiq::DeadSet.new.retry_all
    await_notes "complete 2 1 1", "death 2 1 1", "settled 2 1 1", "success 2 0 0"
    refute batch.status.dead?
  end

  def test_a_member_adds_only_what_is_in_its_block
    reporting(:success).jobs { Spawns.perform_async }
    await_notes "outside", "inside in test", "success 2 0 0"
  end

  def test_a_parent_waits_for_the_steps_that_callbacks_add
    Steps.add(reporting(:complete), 1)
    await_notes "step 1", "step 2", "step 3", "complete 0 0 0"
    assert_equal "complete 0 0 0", notes.last
  end

  def test_nothing_fires_while_the_batch_is_being_filled
    batch = reporting(:success)
    batch.autoflush = 1
    batch.jobs do
      Nothing.perform_async
      await { batch.status.pending.zero? }
      Nothing.perform_async
    end
    await_notes "success 2 0 0"
  end

  def test_a_member_that_is_killed_is_counted_once
    reporting(:success, :death).jobs { KillsItsProcess.perform_async }
    await_notes "success 1 0 0"
  end

  def test_a_member_that_is_killed_as_it_fills_a_child_leaves_nothing_stuck
    reporting(:success).jobs { FillsAChild.perform_async }
    await_notes "child success 3 0 0", "success 1 0 0"
  end

  def test_retry_on_keeps_its_job_and_a_discard_is_a_death
    reporting(:success, :death).jobs { Retries.perform_later("IOError", 2) }
    await_notes "active in test", "success 1 0 0"
    assert_equal "success 1 0 0", notes.last

    setup
    reporting(:success, :settled).jobs { Retries.perform_later("KeyError", 1) }
    await_notes "settled 1 1 1"
  end

  def test_invalidation_reaches_children_and_callbacks
    parent = reporting
    child = Batch.new.on(:success, "Report.by_class")
    child.description = "child"
    parent.jobs { child.jobs { ChecksValidity.perform_in(3600, "invalidated") } }
    other = reporting
    removed, _ = other.jobs { %w[removed kept].each { |name| ChecksValidity.perform_in(3600, name) } }
    other.remove_jobs(removed)
    parent.invalidate_all
    assert_equal [false, true], [child.valid?, other.valid?]
    run_now Sidekiq::ScheduledSet.new
    await_notes "invalidated false", "removed false", "kept true", "class child true"
  end

  def test_a_callback_has_its_status_after_the_batch_has_gone
    batch = Batch.new.on(:success, Report.new)
    batch.callback_queue = "unserved"
    batch.jobs { Nothing.perform_async }
    batch.status.poll(0.02)
    batch.status.delete
    Sidekiq::Queue.new("unserved").each { |job| job.delete && Sidekiq::Client.push(job.item.merge("queue" => "default")) }
    await_notes "success 1 0 0"
  end

  def test_another_gems_bid_is_not_ours
    Sidekiq::Client.push("class" => Note, "args" => ["theirs"], "bid" => "0123456789abcd")
    await_notes "theirs"
  end

  private

  def reporting(*events)
    events.each_with_object(Batch.new) { |event, batch| batch.on(event, Report) }.tap { |batch| batch.description = "test" }
  end

  def run_now(set) = set.to_a.each(&:add_to_queue)

  def await
    deadline = Time.now + 60
    sleep 0.02 until yield || Time.now > deadline
  end

  def await_notes(*wanted)
    await { notes.size >= wanted.size }
    assert_equal wanted.sort, notes.sort
  end
end
