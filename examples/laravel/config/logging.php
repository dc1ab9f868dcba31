<?php

declare(strict_types=1);

return ['default' => 'stderr', 'channels' => ['stderr' => ['driver' => 'errorlog']]];
