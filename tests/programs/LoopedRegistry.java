// JDK 21+, with java.util.concurrent opened: one virtual thread sleeps, and its entry in its
// executor's list of threads leads back to itself.
import java.lang.reflect.Field;
import java.util.concurrent.*;

public class LoopedRegistry {
    static Field field(Class<?> owner, String name) throws Exception {
        Field field = owner.getDeclaredField(name);
        field.setAccessible(true);
        return field;
    }

    public static void main(String[] args) throws Exception {
        ExecutorService executor = Executors.newVirtualThreadPerTaskExecutor();
        executor.submit(() -> {
            Thread.sleep(3_600_000);
            return null;
        });
        var threads = (ConcurrentHashMap.KeySetView<?, ?>) field(executor.getClass(), "threads").get(executor);
        for (Object node : (Object[]) field(ConcurrentHashMap.class, "table").get(threads.getMap())) {
            if (node != null) {
                field(node.getClass(), "next").set(node, node);
            }
        }
        System.out.println("ready");
        Thread.sleep(3_600_000);
        executor.close();
    }
}
