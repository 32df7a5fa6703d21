import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.atomic.AtomicLong;

/** Eight threads pass garbage round until the file "stop" exists, and then check the count. */
public class Load {
    public static void main(String[] arguments) throws Exception {
        var queue = new ArrayBlockingQueue<byte[]>(4, false);
        var turns = new AtomicLong();
        var workers = new Thread[8];
        for (int i = 0; i < 4; i++) queue.put(new byte[1]);
        for (int i = 0; i < workers.length; i++) {
            workers[i] = new Thread(() -> {
                try {
                    while (turns.incrementAndGet() % 1000 != 0 || !new java.io.File("stop").exists())
                        queue.put(new byte[queue.take().length % 9000 + 100]);
                } catch (InterruptedException unexpected) {
                    System.exit(1);
                }
            }, "worker-" + i);
            workers[i].start();
        }
        System.out.println("ready");
        for (var worker : workers) worker.join();
        System.out.println(queue.size() + " items left");
    }
}
