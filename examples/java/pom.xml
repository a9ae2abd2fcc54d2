<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId>
  <artifactId>devices</artifactId>
  <version>1</version>
  <name>devices for ${natives}</name>

  <properties>
    <maven.compiler.source>17</maven.compiler.source>
    <maven.compiler.target>17</maven.compiler.target>
    <jcuda.version>12.6.0</jcuda.version>
    <natives>linux-x86_64</natives>
  </properties>

  <profiles>
    <profile>
      <id>arm64</id>
      <activation><os><arch>aarch64</arch></os></activation>
      <properties><natives>linux-aarch64</natives></properties>
    </profile>
  </profiles>

  <!-- Add jcublas, jcudnn and the others as pairs like this one. -->
  <dependencies>
    <dependency>
      <groupId>org.jcuda</groupId>
      <artifactId>jcuda</artifactId>
      <version>${jcuda.version}</version>
      <exclusions>
        <exclusion><groupId>org.jcuda</groupId><artifactId>jcuda-natives</artifactId></exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.jcuda</groupId>
      <artifactId>jcuda-natives</artifactId>
      <version>${jcuda.version}</version>
      <classifier>${natives}</classifier>
    </dependency>
  </dependencies>
</project>
