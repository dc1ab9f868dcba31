<?php

declare(strict_types=1);

/** Always fails, and counts its runs in resque:shop:charges:ORDER. */
final class ChargeCard
{
    /** @var array{order: int} */
    public array $args;
    public string $queue;
    public Resque_Job $job;

    public function perform(): void
    {
        Resque::redis()->incr("shop:charges:{$this->args['order']}");
        throw new RuntimeException('the payment gateway is down');
    }
}
