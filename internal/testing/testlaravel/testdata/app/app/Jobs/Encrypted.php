<?php

declare(strict_types=1);

namespace App\Jobs;

final class Encrypted extends Script implements \Illuminate\Contracts\Queue\ShouldBeEncrypted
{
}
