# cudalayer build --for jcuda==12.6.0 --base eclipse-temurin:21-jre -t cuda-java:12.6 --load
# mvn package dependency:copy-dependencies
ARG BASE=cuda-java:12.6
FROM $BASE
COPY target/*.jar target/dependency/*.jar /app/
CMD ["java", "-cp", "/app/*", "Devices"]
