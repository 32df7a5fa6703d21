// jthread, future, atomic::wait, barrier and stop tokens, which libstdc++ builds on raw futexes.
#include <atomic>
#include <barrier>
#include <condition_variable>
#include <future>
#include <iostream>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <vector>

constexpr int threads = 16, rounds = 500;

static unsigned long pass_a_token() {
    std::atomic<int> turn = 0;
    std::barrier lap(threads);
    unsigned long hash = 1;
    std::vector<std::jthread> ring;
    for (int id = 0; id < threads; id++)
        ring.emplace_back([&, id] {
            for (int round = 0; round < rounds; round++) {
                for (int seen; (seen = turn) != round * threads + id;) turn.wait(seen);
                hash = hash * 31 + id;
                turn++;
                turn.notify_all();
                lap.arrive_and_wait();
            }
        });
    ring.clear();
    return hash;
}

static long collect_futures() {
    std::promise<long> promise;
    std::shared_future<long> base = promise.get_future();
    std::vector<std::future<long>> futures;
    for (int i = 0; i < 100; i++)
        futures.push_back(std::async(std::launch::async, [base, i] {
            if (i % 10 == 0) throw std::out_of_range("a multiple of ten");
            return base.get() * i;
        }));
    promise.set_value(7);
    long sum = 0;
    for (auto &future : futures) {
        try {
            sum += future.get();
        } catch (const std::out_of_range &) {
            sum--;
        }
    }
    return sum;
}

static bool stop_a_waiter() {
    std::mutex mutex;
    std::condition_variable_any never;
    bool stopped = false;
    {
        std::jthread waiter([&](const std::stop_token &token) {
            std::unique_lock lock(mutex);
            stopped = !never.wait(lock, token, [] { return false; });
        });
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return stopped;
}

int main() {
    std::cout << pass_a_token() << ' ' << collect_futures() << ' ' << stop_a_waiter() << '\n';
}
