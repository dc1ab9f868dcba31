<?php

declare(strict_types=1);

namespace App\Jobs;

final class Receipt extends \Illuminate\Mail\Mailable
{
    public function build(): self
    {
        return $this->subject('Receipt')->html('Thank you.');
    }
}
