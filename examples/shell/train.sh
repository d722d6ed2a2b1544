#!/bin/sh
# Descends the ravine x^2 + 25 y^2 with momentum, one epoch at a time, and reports the loss after each.
# Usage: train.sh RATE MOMENTUM EPOCHS
set -eu
rate=$1 momentum=$2 epochs=$3

# Stands for whatever program does an epoch's work. It takes and prints: x y dx dy loss
train_one_epoch() {
    echo "$1" | LC_ALL=C awk -v rate="$rate" -v momentum="$momentum" '{
        dx = momentum * $3 - rate * 2 * $1; x = $1 + dx
        dy = momentum * $4 - rate * 50 * $2; y = $2 + dy
        print x, y, dx, dy, x * x + 25 * y * y
    }'
}

state="5 1 0 0"
for epoch in $(seq "$epochs"); do
    state=$(train_one_epoch "$state")
    loss=${state##* }
    echo "epoch $epoch: loss $loss"
    # Exit status 3 means "stop"; any other but 0 is an error.
    tune report "$loss" "$epoch" || case $? in
        3) exit 0 ;;
        *) exit 1 ;;
    esac
done
