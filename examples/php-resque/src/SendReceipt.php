<?php

declare(strict_types=1);

/** Takes `seconds` to send the receipt for an `order`, and notes it in resque:shop:receipts. */
final class SendReceipt
{
    /** @var array{order: int, seconds?: float} */
    public array $args;
    public string $queue;
    public Resque_Job $job;

    public function perform(): string
    {
        usleep((int) (($this->args['seconds'] ?? 0) * 1e6));
        Resque::redis()->rpush('shop:receipts', (string) $this->args['order']);
        echo "sent the receipt for order {$this->args['order']}\n";
        return 'sent';
    }
}
