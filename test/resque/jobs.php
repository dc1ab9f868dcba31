<?php

// The jobs of worker.js for the php handler.

declare(strict_types=1);

class Note
{
    /** @var array{dir: string, name: string} */
    public array $args;

    public function perform(): void
    {
        file_put_contents("{$this->args['dir']}/runs", "php {$this->args['name']}\n", FILE_APPEND);
    }
}

final class Fail extends Note
{
    public function perform(): void
    {
        parent::perform();
        throw new RangeException('out of stock');
    }
}

final class Wait extends Note
{
    public function perform(): void
    {
        parent::perform();
        while (!file_exists("{$this->args['dir']}/go")) {
            usleep(10000);
        }
    }
}
