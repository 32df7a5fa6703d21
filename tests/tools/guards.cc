// A deadlock through the C++ library, with a join in the cycle.
#include <mutex>
#include <thread>

namespace shop {
std::mutex till;

__attribute__((noinline)) void count_cash(int &sum) {
    std::lock_guard<std::mutex> hold(till);
    sum++;
}
} // namespace shop

int main() {
    int sum = 0;
    std::lock_guard<std::mutex> hold(shop::till);
    std::thread clerk([&] { shop::count_cash(sum); });
    clerk.join();
    return sum;
}
