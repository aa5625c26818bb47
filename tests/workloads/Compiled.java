import java.util.HashMap;

/** Makes the JVM compile and patch code, collect garbage, and take faults that it handles. */
public class Compiled {
    static int length(String text) {
        return text.length();
    }

    static int descend(int depth) {
        return descend(depth + 1) + 1;
    }

    public static void main(String[] arguments) throws InterruptedException {
        HashMap<Integer, String> table = new HashMap<>();
        Thread collector = new Thread(System::gc);
        long sum = 0;
        int nulls = 0;
        collector.start();
        for (int i = 0; i < 500000; i++) {
            table.put(i % 1000, Integer.toString(i));
            try {
                sum += length(i % 5000 == 4999 ? null : table.get(i % 1000));
            } catch (NullPointerException expected) {
                nulls++;
            }
        }
        collector.join();
        try {
            descend(0);
        } catch (StackOverflowError expected) {
            System.out.println(sum + " " + nulls + " overflow");
        }
    }
}
