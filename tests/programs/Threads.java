import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Phaser;

/** Two thousand threads allocate in a small heap, so that collections keep stopping them all. */
public class Threads {
    static final int THREADS = 2000, ROUNDS = 5;
    static final Phaser round = new Phaser(THREADS);
    static long total;

    static synchronized void add(long value) {
        total += value;
    }

    static int overflow(int depth) {
        return overflow(depth + 1) + 1;
    }

    static void work(int id) {
        for (int r = 0; r < ROUNDS; r++) {
            List<long[]> blocks = new ArrayList<>();
            for (int i = 0; i < 100; i++) {
                blocks.add(new long[64]);
                blocks.get(i)[r] = (long) id * i;
            }
            if (id == r) System.gc();
            round.arriveAndAwaitAdvance();
            for (long[] block : blocks) add(block[r]);
        }
        try {
            if (id % 200 == 0) overflow(0);
        } catch (StackOverflowError expected) {
            add(1);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Thread[] threads = new Thread[THREADS];
        for (int i = 0; i < THREADS; i++) {
            int id = i;
            threads[i] = new Thread(() -> work(id));
            threads[i].start();
        }
        for (Thread thread : threads) thread.join();
        System.out.println(total);
    }
}
